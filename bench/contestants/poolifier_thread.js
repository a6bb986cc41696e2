import { ThreadWorker } from "poolifier";
import * as jobs from "../jobs.js";

export default new ThreadWorker({ ...jobs });
