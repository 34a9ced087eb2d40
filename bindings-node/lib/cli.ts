#!/usr/bin/env node
import { native } from "./native";

// `init` registers Node by its path, since desktop clients have no PATH to find it on.
process.exitCode = native.runCli([process.execPath, __filename], ["memcore", ...process.argv.slice(2)]);
