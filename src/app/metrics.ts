import { Histogram } from 'prom-client';

const BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60, 300];

/** The timings that this process has measured. */
export type Metrics = Record<'requestSeconds' | 'jobSeconds' | 'jobWaitSeconds', Histogram>;

export function createMetrics(): Metrics {
  const histogram = (name: string, help: string, labelNames: string[]): Histogram =>
    new Histogram({
      name: `harnessmith_${name}_seconds`,
      help,
      labelNames,
      buckets: BUCKETS,
      registers: [],
    });
  return {
    requestSeconds: histogram('request_duration', 'Time to answer an HTTP request.', [
      'route',
      'status',
    ]),
    jobSeconds: histogram('job_duration', 'Time that an attempt at a job took.', [
      'queue',
      'outcome',
    ]),
    jobWaitSeconds: histogram('job_wait', 'Time from queueing a job to an attempt at it.', [
      'queue',
    ]),
  };
}
