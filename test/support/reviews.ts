import { MAINTAINER } from './world.ts';

export const CENTS = /cents|floats|Kommazahlen/i;
export const REQUESTS = [
  'Please keep prices in whole cents.',
  'No floats for money here.',
  'Bitte keine Kommazahlen für Beträge.',
  'We store amounts as integer cents, like everywhere else.',
];

/** A pull request that the maintainer opened. Its branch's name shows an agent, unless one is given. */
export function agentsPull(repo, branch = `claude/task-${repo.pulls.length}`) {
  repo.push({ 'src/cart.ts': branch }, { branch });
  return repo.addPull(branch, repo.defaultBranch, { user: MAINTAINER });
}
