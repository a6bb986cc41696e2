import { locationOf } from "../../call/task_module.ts";
import { wrongType } from "../../base/validate.ts";

/** Checks the `modules` option, and gives each module's location on this machine by its name. */
export function locateModules(modules: unknown): Map<string, string> {
  const isRecord = typeof modules === "object" && modules !== null && !Array.isArray(modules) &&
    locationOf(modules) === undefined;
  if (!isRecord || Object.keys(modules).length === 0) {
    throw wrongType("modules", modules, "an object that names task modules, as in { jobs }");
  }
  return new Map(
    Object.entries(modules).map(([name, module]) => {
      const location = locationOf(module);
      if (location === undefined) throw wrongType(`modules.${name}`, module, "a taskModule()");
      return [name, location];
    }),
  );
}
