import { Piscina } from "piscina";
import { variantsOf } from "./piscina_like.js";

export const variants = variantsOf(Piscina);
