// A Redis or Valkey of one's own, on a private socket.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

const cache = fileURLToPath(new URL("../../node_modules/.cache/bullmq-server", import.meta.url));
const cachedBin = join(cache, "bin");

function which(names, folders = (process.env.PATH ?? "").split(delimiter)) {
  return names.flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
}

function succeeds(command, ...args) {
  console.error(`Installing a server: ${command} ${args.join(" ")}`);
  return spawnSync(command, args, { stdio: ["ignore", "ignore", 2] }).status === 0;
}

function installFromCondaForge() {
  if (which(["micromamba"]) === undefined) return false;
  rmSync(cache, { recursive: true, force: true });
  return succeeds("micromamba", "create", "-y", "-p", cache, "-c", "conda-forge", "valkey-server");
}

function installFromDebian() {
  if (which(["apt-get"]) === undefined || process.getuid() !== 0) return;
  // The package redis-server would start a service. Its program is a link to this one, which
  // chooses what to be by its name.
  const install = () => succeeds("apt-get", "install", "-y", "redis-tools");
  if (!install() && !(succeeds("apt-get", "update") && install())) return;
  rmSync(cache, { recursive: true, force: true });
  mkdirSync(cachedBin, { recursive: true });
  symlinkSync("/usr/bin/redis-check-rdb", join(cachedBin, "redis-server"));
}

/** The path of the server on the PATH, or else of one that is installed now or was before. */
export function findServer() {
  const names = ["valkey-server", "redis-server"];
  const find = () => which(names) ?? which(names, [cachedBin]);
  if (find() === undefined && !installFromCondaForge()) installFromDebian();
  if (find() !== undefined) return find();
  throw new Error(
    "Cannot find valkey-server or redis-server: put one on the PATH, " +
      'for example with "sudo apt-get install redis-server" or "brew install valkey"',
  );
}

/**
 * Starts a server in a folder of its own. It gives `{ folder, connection, kill, start, stop }`, where
 * `connection` is for BullMQ, `kill` is a crash, and `start` brings the server back.
 */
export async function startServer({ persistent = false } = {}) {
  const binary = findServer();
  const folder = mkdtempSync(join(tmpdir(), "bullmq-"));
  const socket = join(folder, "socket");
  const settings = {
    port: "0",
    unixsocket: socket,
    unixsocketperm: "700",
    dir: folder,
    save: "",
    appendonly: persistent ? "yes" : "no",
    appendfsync: "always",
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  let child;
  let exited;
  const killNow = () => child.kill("SIGKILL");

  async function start() {
    child = spawn(binary, args, { stdio: ["ignore", "pipe", "inherit"] });
    exited = once(child, "exit");
    process.on("exit", killNow);
    let log = "";
    await new Promise((resolve, reject) => {
      child.stdout.on("data", (text) => /ready to accept/i.test(log += text) && resolve());
      exited.then(() => reject(new Error(`Cannot start ${binary}:\n${log}`)), reject);
    });
  }

  async function kill() {
    process.off("exit", killNow);
    killNow();
    await exited;
  }

  async function stop() {
    await kill();
    rmSync(folder, { recursive: true });
  }

  await start();
  return { folder, connection: { url: socket }, kill, start, stop };
}
