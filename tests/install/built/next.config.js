import threadpool from "@threadpool/executor/plugin";

export default {
  output: "standalone",
  typescript: { tsconfigPath: "tsconfig.next.json" },
  // Only a task module imports this, and the output must have it.
  serverExternalPackages: ["shout"],
  webpack(config) {
    config.plugins.push(threadpool.webpack());
    return config;
  },
};
