import { html, raw } from 'hono/html';
import type { Check } from '../../adapters/checks/check.ts';
import { type AppLinks, type Manifest, WEBHOOK_PATH } from '../../adapters/github/website.ts';
import { joiningLines } from '../../core/report/joining.ts';

type Html = ReturnType<typeof html>;
type Typed = { publicUrl?: string; proxyUrl?: string; organisation?: string; audience?: string };

const AUDIENCES = {
  team: 'My team',
  outsiders: 'My team and outside collaborators',
  me: 'Only me',
};
const OWNER_HINT =
  'The one that owns your repositories. It will own the App too. Leave it empty if they are in your own account.';
const STYLE = `
  :root { color-scheme: light dark; --accent: #1f6feb; --line: #8884; --faint: #8881; }
  body { max-width: 40rem; margin: 3rem auto; padding: 0 1.25rem; font: 1rem/1.55 system-ui, sans-serif; }
  header { font-weight: 700; letter-spacing: 0.02em; }
  h1 { font-size: 1.6rem; line-height: 1.2; }
  label { display: block; margin-top: 1.4rem; font-weight: 600; }
  small { display: block; margin: 0.1rem 0 0.4rem; opacity: 0.8; font-weight: 400; }
  input, select { box-sizing: border-box; width: 100%; padding: 0.55rem 0.7rem; border: 1px solid #888a; border-radius: 6px; font: inherit; font-weight: 400; }
  button { margin-top: 1.6rem; padding: 0.6rem 1.3rem; border: 0; border-radius: 6px; background: var(--accent); color: white; font: inherit; font-weight: 600; cursor: pointer; }
  pre { padding: 0.7rem; border-radius: 6px; background: var(--faint); white-space: pre-wrap; }
  code, pre { font-size: 0.85rem; overflow-wrap: anywhere; }
  li { margin-bottom: 1rem; }
  table { width: 100%; border-collapse: collapse; }
  td { padding: 0.35rem 0; border-bottom: 1px solid var(--line); }
  th { width: 5.5rem; padding: 0.35rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
  th + td { overflow-wrap: anywhere; }
  .ok { color: light-dark(#1a7f37, #3fb950); }
  .problem { color: light-dark(#d1242f, #f85149); }
  [role='alert'] { padding: 0.7rem 1rem; border-left: 4px solid #d1242f; background: #d1242f18; }`;

export function startPage(localUrl: string, typed: Typed, fault?: string): Html {
  const input = (name: keyof Typed, attributes = ''): Html =>
    html`<input name="${name}" value="${typed[name]}" ${raw(attributes)} />`;
  const field = (name: string, hint: string | Html, control: Html): Html =>
    html`<label>${name} <small>${hint}</small> ${control}</label>`;
  const address = 'type="url" placeholder="https://harnessmith.example.com" required';
  const proxyHint = html`If GitHub cannot reach that address, start a channel at a proxy such as
    smee.io, and keep this running:
    <code>npx smee-client --url PROXY --target ${localUrl}${WEBHOOK_PATH}</code>`;
  const options = Object.entries(AUDIENCES).map(
    ([value, text]) =>
      html`<option value="${value}" ${value === typed.audience ? 'selected' : ''}>${text}</option>`,
  );
  const select = html`<select name="audience">
    ${options}
  </select>`;
  const content = html`${fault && html`<p role="alert">${fault}</p>`}
    <p>
      Harnessmith runs as a GitHub App of your own. These pages register it, and keep its
      credentials in this server's database.
    </p>
    <form method="post">
      ${field('Address', 'Where your team and GitHub reach this server.', input('publicUrl', address))}
      ${field('Webhook proxy (optional)', proxyHint, input('proxyUrl', 'type="url"'))}
      ${field('Organisation (optional)', OWNER_HINT, input('organisation'))}
      ${field('Who will log in?', 'People log in with GitHub to upload their sessions.', select)}
      <button>Next</button>
    </form>`;
  return page('Where is this server?', content);
}

export function confirmPage(action: string, manifest: Manifest, organisation: string): Html {
  const owner = organisation || 'your account';
  const visibility = manifest.public
    ? html`The App will be <b>public</b>, or your teammates could not all log in. Anyone can then
        install it, but this server serves only ${owner} and the accounts that you list in
        <code>ALLOWED_OWNERS</code>.`
    : html`The App will be <b>private</b>: it can be installed only on ${owner}, and only
        ${organisation ? 'its members' : 'you'} can log in.`;
  const rows = Object.entries(manifest.default_permissions).map(
    ([name, level]) =>
      html`<tr>
        <td>${name.replace('_', ' ')}</td>
        <td>${level}</td>
      </tr>`,
  );
  const content = html`<p>${visibility}</p>
    <p>
      GitHub will ask you for a name, and send you back here. Webhooks will go to
      <code>${manifest.hook_attributes.url}</code>. The App asks for these permissions:
    </p>
    <table>
      ${rows}
    </table>
    <form method="post" action="${action}">
      <input type="hidden" name="manifest" value="${JSON.stringify(manifest)}" />
      <button>Continue to GitHub</button>
    </form>`;
  return page('Create the App on GitHub', content);
}

export function donePage(links: AppLinks | undefined, publicUrl: string, checks: Check[]): Html {
  const rows = checks.map(
    ({ status, message }) =>
      html`<tr>
        <th scope="row" class="${status}">${status}</th>
        <td>${message}</td>
      </tr>`,
  );
  const content = html`<p>
      Its credentials survive a restart. Keep this page's address to yourself: the checks below name
      private repositories.
    </p>
    <ol>
      <li>
        In <a href="${links?.settingsUrl}" target="_blank">the App's settings</a>, tick
        <b>Enable Device Flow</b>. People cannot log in without it.
      </li>
      <li>
        <a href="${links?.installUrl}" target="_blank">Install it on your repositories</a>. It
        starts on their CI failures at once.
      </li>
      <li>
        Each person installs the command and logs in:
        <pre>${joiningLines(publicUrl)}</pre>
      </li>
      <li>
        In each repository, one person runs <code>harnessmith init</code> and commits the hooks that
        it writes.
      </li>
    </ol>
    <p>It stays silent until one mistake shows three times.</p>
    <h2>Checks</h2>
    <p>They write nothing. <a href="">Check again</a> after you install the App or mend a fault.</p>
    <table>
      ${rows}
    </table>`;
  return page('The App is registered', content);
}

/** Anyone can open this page, so it never holds the set-up key. */
export function homePage(isRegistered: boolean, publicUrl: string): Html {
  const advice = html`<p>Open the set-up address that the server printed when it started.</p>`;
  if (!isRegistered) return page('The App is not registered yet', advice);
  const joining = html`<p>To upload your agents' sessions, install the CLI and log in:</p>
    <pre>${joiningLines(publicUrl)}</pre>`;
  return page('The server is running', joining);
}

export function faultPage(message: string): Html {
  return page('The set-up cannot go on', html`<p role="alert">${message}</p>`);
}

function page(title: string, content: Html): Html {
  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width" />
      <meta name="referrer" content="same-origin" />
      <title>Harnessmith: ${title}</title>
      ${raw(`<style>${STYLE}</style>`)}
      <header>Harnessmith</header>
      <main>
        <h1>${title}</h1>
        ${content}
      </main>
    </html>`;
}
