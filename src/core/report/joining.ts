/** The two lines that a teammate pastes to install the small command and log in. */
export function joiningLines(publicUrl: string): string {
  // Encoding leaves nothing in the path that a shell or Markdown would act on.
  const { origin, pathname } = new URL(publicUrl);
  const encoded = (char: string): string => `%${char.charCodeAt(0).toString(16)}`;
  const server = origin + pathname.replace(/\/$/, '').replace(/[^\w/.%-]/g, encoded);
  // Without the flag, npm 12 installs nothing from an address.
  return `npm install --global --allow-remote=all ${server}/client.tgz\nharnessmith login ${server}`;
}
