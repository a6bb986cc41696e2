// Registering a class needs the library, and so is kept from the other pools' threads.
import { registerClass } from "@threadpool/executor";
import { Order } from "./jobs.js";

export { echo } from "./jobs.js";

registerClass(Order);
