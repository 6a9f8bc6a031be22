// `--help` against an empty Node script: node test/bench/help-start.mjs
import { CLI, compareStart } from './processes.mjs';

process.exitCode = compareStart('--help', [CLI, '--help']) <= 2 ? 0 : 1;
