import type { Probot } from 'probot';
import { groupBy } from '../../core/base/lists.ts';
import { rateLimitEnd, statusOf, unlessMissing } from './errors.ts';

const MOST_DELIVERIES = 10_000;

/** Asks GitHub to resend failed webhooks, which it never does by itself. Returns how many. */
export async function redeliverFailures(probot: Probot, since: Date): Promise<number> {
  const octokit = await probot.auth();
  const { apps } = octokit.rest;
  let seen = 0;
  const newestFirst = await unlessMissing(
    octokit.paginate(apps.listWebhookDeliveries, { per_page: 100 }, ({ data }, stop) => {
      const recent = data.filter(({ delivered_at }) => new Date(delivered_at) >= since);
      if (recent.length < data.length || (seen += data.length) >= MOST_DELIVERIES) stop();
      return recent;
    }),
  );
  // A time-out has the status 0. What we refused with a 4xx, we would refuse again.
  const failed = [...groupBy(newestFirst ?? [], ({ guid }) => guid).values()].filter((attempts) =>
    attempts.every(({ status_code: it }) => !it || it >= 500 || it === 404 || it === 408),
  );
  // One failed request must not hold up the others. The next sweep covers the same period again.
  const errors: unknown[] = [];
  for (const [{ id }] of failed.reverse()) {
    await apps.redeliverWebhookDelivery({ delivery_id: id }).catch((error: unknown) => {
      if (rateLimitEnd(error)) throw error;
      if ((statusOf(error) ?? 500) >= 500) errors.push(error);
    });
  }
  if (errors.length > 0) throw errors[0];
  return failed.length;
}
