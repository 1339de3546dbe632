// One process, so that all share one sandbox.
import './commands.ts'
import './files.ts'
import './git.ts'
import './run_code.ts'
import './sandboxes.ts'
