const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** The files named in the `apply_patch` format, which several agents share. */
export function patchedPaths(patch: string): string[] {
  return [...patch.matchAll(PATCH_HEADER)].flatMap(([, path]) => path ?? []);
}
