// A dependency in CommonJS, which needs `require` for a built-in module.
const { format } = require("node:util");

exports.shout = (text) => format("%s!", text);
