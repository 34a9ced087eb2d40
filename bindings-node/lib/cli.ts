#!/usr/bin/env node
import { native } from "./native";

process.exitCode = native.runCli(["memcore", ...process.argv.slice(2)]);
