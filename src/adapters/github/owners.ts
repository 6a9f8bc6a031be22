import type { Probot } from 'probot';

/** An account on GitHub that has installed the App. */
export type Owner = { owner: string; installationId: string };
export type OwnerRule = (owner: Owner) => Promise<boolean>;

const rules = new WeakMap<Probot, OwnerRule>();

/** Anyone can install a public App. For an owner that fails the rule, it counts as not installed. */
export function serveOnly(probot: Probot, rule: OwnerRule): void {
  rules.set(probot, rule);
}

export async function isServed(probot: Probot, owner: Owner): Promise<boolean> {
  return (await rules.get(probot)?.(owner)) ?? false;
}
