import { createRemoteJWKSet, errors, jwtVerify } from 'jose';
import { z } from 'zod';

// Not `sub`: its format depends on when the repository was made.
const claimsSchema = z.object({ repository_id: z.string(), run_id: z.string() });

type Job = { repositoryId: string; runId: string };
type Verifier = (token: string, audience: string) => Promise<Job | { fault: string }>;

/** Returns a function that says which Actions job a token is from, or why it is not valid. */
export function jobVerifier(issuer: string): Verifier {
  const keys = createRemoteJWKSet(new URL(`${issuer}/.well-known/jwks`));
  return async (token, audience) => {
    try {
      const demands = { issuer, audience, algorithms: ['RS256'], requiredClaims: ['exp'] };
      const claims = claimsSchema.safeParse((await jwtVerify(token, keys, demands)).payload).data;
      if (!claims) return { fault: 'it names no repository' };
      return { repositoryId: claims.repository_id, runId: claims.run_id };
    } catch (error) {
      // These three codes mean that fetching the keys failed, which a retry may fix.
      const isAboutToken =
        error instanceof errors.JOSEError &&
        !/^ERR_(?:JOSE_GENERIC|JWKS_TIMEOUT|JWKS_INVALID)$/.test(error.code);
      if (isAboutToken) return { fault: error.message };
      throw error;
    }
  };
}
