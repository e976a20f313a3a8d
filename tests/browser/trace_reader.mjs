// Prints the slices that the engine of Chrome's Performance panel finds in a trace, as a tree.
import fs from "node:fs";
import "@paulirish/trace_engine/analyze-trace.mjs";
import { TraceModel } from "@paulirish/trace_engine";

function slice({ entry, children }) {
  return { name: entry.name, kind: entry.cat, us: entry.dur, inside: children.map(slice) };
}

const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(fs.readFileSync(process.argv[2], "utf8")).traceEvents);
const threads = [...model.parsedTrace().data.Renderer.processes].flatMap(([pid, { threads }]) =>
  [...threads].map(([tid, { name, tree }]) => ({
    pid,
    tid,
    name,
    inside: [...tree.roots].map(slice),
  })),
);
console.log(JSON.stringify(threads));
