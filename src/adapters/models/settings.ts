import { InputError } from '../../core/base/input-error.ts';

const DEFAULT_MODEL = 'claude-sonnet-5-6';

/** Which API answers. Bedrock's and Vertex's packages find their credentials themselves. */
export type ModelSettings = { modelId: string } & (
  | { provider: 'anthropic'; apiKey: string; baseUrl?: string }
  | { provider: 'bedrock' }
  | { provider: 'vertex'; region: string }
);

type Variables = Partial<Record<string, string>>;

/** Undefined if no API is set up. A cloud's own variables never choose it: many machines have them. */
export function modelSettingsOf(env: Variables, modelId?: string): ModelSettings | undefined {
  const { ANTHROPIC_API_KEY: apiKey, CLOUD_ML_REGION: region } = env;
  const provider = env.MODEL_PROVIDER || 'anthropic';
  const baseUrl = env.ANTHROPIC_BASE_URL || undefined;
  modelId ??= provider === 'bedrock' ? `global.anthropic.${DEFAULT_MODEL}` : DEFAULT_MODEL;
  if (provider === 'anthropic') return apiKey ? { provider, apiKey, baseUrl, modelId } : undefined;
  if (provider === 'bedrock') return { provider, modelId };
  if (provider !== 'vertex')
    throw new InputError('MODEL_PROVIDER must be anthropic, bedrock or vertex.');
  if (!region) throw new InputError('MODEL_PROVIDER=vertex needs CLOUD_ML_REGION.');
  return { provider, region, modelId };
}
