/** The only hosts that plain http is good enough for. */
export const THIS_MACHINE = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

/** The two lines that a teammate pastes to install the small command and log in. */
export function joiningLines(publicUrl: string): string {
  const { protocol, host, hostname, pathname } = new URL(publicUrl);
  // Behind a proxy the server sees plain http, over which nobody should install a program.
  const origin = `${THIS_MACHINE.test(hostname) ? protocol : 'https:'}//${host}`;
  // Encoding leaves nothing in the path that a shell or Markdown would act on.
  const encoded = (char: string): string => `%${char.charCodeAt(0).toString(16)}`;
  const server = origin + pathname.replace(/\/$/, '').replace(/[^\w/.%-]/g, encoded);
  // Without the flag, npm 12 installs nothing from an address.
  return `npm install --global --allow-remote=all ${server}/client.tgz\nharnessmith login ${server}`;
}
