import { Tinypool } from "tinypool";
import { variantsOf } from "./piscina_like.js";

export const variants = variantsOf(Tinypool);
