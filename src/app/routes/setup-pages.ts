import { html } from 'hono/html';

type Html = ReturnType<typeof html>;

export function startPage(): Html {
  return page(
    'Register your GitHub App',
    html`<form method="post">
      <label>
        This server's public address, where GitHub will send webhooks
        <input name="publicUrl" type="url" placeholder="https://harnessmith.example.com" required />
      </label>
      <label>
        The organisation that will own the App (empty for your own account)
        <input name="organisation" />
      </label>
      <button>Next</button>
    </form>`,
  );
}

export function confirmPage(action: string, manifest: object): Html {
  return page(
    'Create the App on GitHub',
    html`<p>GitHub will ask you for a name, create this App, and send you back here.</p>
      <pre>${JSON.stringify(manifest, null, 2)}</pre>
      <form method="post" action="${action}">
        <input type="hidden" name="manifest" value="${JSON.stringify(manifest)}" />
        <button>Continue to GitHub</button>
      </form>`,
  );
}

export function donePage(installUrl: string): Html {
  return page(
    'The App is registered',
    html`<p>Its credentials are in this server's database, and the set-up page is now closed.</p>
      <p>Next, <a href="${installUrl}">install it on your repositories</a>.</p>
      <p>
        So that people can log in, also tick <b>Enable Device Flow</b> in the App's settings on
        GitHub.
      </p>`,
  );
}

function page(title: string, content: Html): Html {
  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width" />
      <meta name="referrer" content="same-origin" />
      <title>Harnessmith: ${title}</title>
      <style>
        body {
          max-width: 40rem;
          margin: 3rem auto;
          padding: 0 1rem;
          font: 1rem/1.5 system-ui;
        }
        label,
        input {
          display: block;
          box-sizing: border-box;
          width: 100%;
          margin-bottom: 1rem;
        }
        input,
        button {
          padding: 0.5rem 0.75rem;
          font: inherit;
        }
        pre {
          white-space: pre-wrap;
        }
      </style>
      <h1>${title}</h1>
      ${content}
    </html>`;
}
