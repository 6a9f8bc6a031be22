export const gemini = {
  program: '.bin/gemini',

  launch: ({ url, cwd, prompt }) => ({
    args: ['-m', 'gemini-2.5-pro', '--approval-mode', 'yolo', '-p', prompt],
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'dummy-key' },
    files: {
      '.gemini/settings.json': JSON.stringify({
        security: { auth: { selectedType: 'gemini-api-key' } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
      }),
      '.gemini/trustedFolders.json': JSON.stringify({ [cwd]: 'TRUST_FOLDER' }),
    },
  }),

  answer(step, { url }) {
    if (url.includes(':countTokens')) return { totalTokens: 10 };
    const functionCall = callFor(step);
    const parts = [functionCall ? { functionCall } : { text: step.say }];
    const reply = {
      candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 10, totalTokenCount: 20 },
    };
    return url.includes(':streamGenerateContent') ? [reply] : reply;
  },
};

function callFor({ shell, write, content }) {
  if (shell) return { name: 'run_shell_command', args: { command: shell } };
  return write && { name: 'write_file', args: { file_path: write, content } };
}
