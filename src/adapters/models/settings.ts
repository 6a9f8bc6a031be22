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
export function modelSettingsOf(variables: Variables, modelId?: string): ModelSettings | undefined {
  const { ANTHROPIC_API_KEY: apiKey, CLOUD_ML_REGION: region } = variables;
  const provider = variables.MODEL_PROVIDER || 'anthropic';
  switch (provider) {
    case 'anthropic': {
      const baseUrl = variables.ANTHROPIC_BASE_URL || undefined;
      return apiKey ? { provider, apiKey, baseUrl, modelId: modelId ?? DEFAULT_MODEL } : undefined;
    }
    case 'bedrock':
      return { provider, modelId: modelId ?? `global.anthropic.${DEFAULT_MODEL}` };
    case 'vertex':
      if (!region) throw new InputError('MODEL_PROVIDER=vertex needs CLOUD_ML_REGION.');
      return { provider, region, modelId: modelId ?? DEFAULT_MODEL };
    default:
      throw new InputError('MODEL_PROVIDER must be anthropic, bedrock or vertex.');
  }
}
