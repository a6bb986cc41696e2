// Node cannot strip an enum, so this loads only where the thread has a compiler.
enum Factor {
  Double = 2,
}

export function double(n: number): number {
  return n * Factor.Double;
}
