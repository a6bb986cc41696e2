export function shout(text: string): string;
