// Tenon's OpenCode plugin. OpenCode has no command hooks and keeps its sessions in SQLite, so this
// passes its events to `tenon hook` and writes the ones about usage to a log.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";

const { tenon, log, shellEnv } = JSON.parse(process.env.TENON_PLUGIN);

// One at a time, so that they arrive in order.
let last = Promise.resolve();
const hook = (event) =>
  (last = last.then(
    () =>
      new Promise((resolve) => {
        const child = spawn(tenon, ["hook"], { stdio: ["pipe", "pipe", "ignore"] });
        let answer = "";
        child.stdout.on("data", (data) => (answer += data));
        child.on("close", () => resolve(answer)).on("error", () => resolve(""));
        child.stdin.on("error", () => {}).end(JSON.stringify(event));
      }),
  ));
const record = (line) => appendFileSync(log, JSON.stringify(line) + "\n");

export const Tenon = async ({ client }) => {
  let working = false;
  return {
    "shell.env": async (_, output) => void Object.assign(output.env, shellEnv),
    "chat.message": async () => void (await hook({ type: "prompt" })),
    "chat.params": async () => {
      working = true;
      await hook({ type: "request" });
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, status, error, sessionID } = properties;
      if (type === "message.updated" && info.role === "assistant" && info.finish) {
        record({ type: "answer", id: info.id, model: info.modelID, tokens: info.tokens, cost: info.cost });
      } else if (type === "message.part.updated" && part.type === "tool" && part.state.status === "running") {
        record({ type: "tool", id: part.id, tool: part.tool, command: part.state.input.command });
      } else if (type === "session.status" && status.type === "retry") {
        await hook(status);
      } else if (type === "session.error") {
        working = false;
        await hook({ type, error });
      } else if (type === "session.idle" && working) {
        working = false;
        const text = await hook({ type });
        if (text) await client.session.promptAsync({ path: { id: sessionID }, body: { parts: [{ type: "text", text }] } });
      } else if (/^(permission|question)\./.test(type)) {
        await hook({ type, ...properties });
      }
    },
  };
};
