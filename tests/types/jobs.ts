import type { TaskContext } from "@threadpool/executor";

export declare const limit: number;
export declare function fib(n: number): number;
export declare function now(): Date;
export declare function greet(name: string, greeting?: string): Promise<string>;
export declare function sum(...numbers: number[]): number;
export declare function nap(this: TaskContext, ms: number): Promise<void>;
export declare function count(to: number): Generator<number, void>;
export declare function lines(path: string): AsyncGenerator<string>;
