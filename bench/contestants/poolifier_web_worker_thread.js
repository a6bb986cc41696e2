import { ThreadWorker } from "poolifier-web-worker";
import * as jobs from "../jobs.js";

export default new ThreadWorker({ ...jobs });
