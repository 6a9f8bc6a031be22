import type { Finding } from '../../findings/finding.ts';
import type { HookDraft } from './hook-change.ts';

/** A weakness that shows only against the harness, so that no session's own critique can find it. */
export type Lead = { title: string; findings: Finding[]; hook: HookDraft; ignoredAt?: string };
