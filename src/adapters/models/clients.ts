import Anthropic from '@anthropic-ai/sdk';
import type { ModelSettings } from './settings.ts';

export type Client = { messages: Pick<Anthropic['messages'], 'stream'> };

/** A cloud's package is slow to load, so it is imported only when that cloud is asked. */
export async function clientFor(settings: ModelSettings): Promise<Client> {
  switch (settings.provider) {
    case 'anthropic': {
      // An option that is left undefined would be filled in from the environment.
      const { apiKey, baseUrl = null } = settings;
      return new Anthropic({ apiKey, authToken: null, baseURL: baseUrl });
    }
    case 'bedrock': {
      const { AnthropicBedrock } = await import('@anthropic-ai/bedrock-sdk');
      return new AnthropicBedrock();
    }
    case 'vertex': {
      const { AnthropicVertex } = await import('@anthropic-ai/vertex-sdk');
      return new AnthropicVertex({ region: settings.region });
    }
  }
}
