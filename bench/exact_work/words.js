// Counts, sorts and serialises words, as a test in JavaScript might.
const words = require("fs").readFileSync("words.txt", "utf8").match(/\w+/g);
const pairs = new Map();
for (let i = 1; i < words.length; i++) {
  const pair = `${words[i - 1]} ${words[i]}`;
  pairs.set(pair, (pairs.get(pair) ?? 0) + 1);
}
const common = [...pairs].sort((a, b) => b[1] - a[1]).slice(0, 50000);
const rows = common.map(([pair, count]) => ({ pair, count }));
console.log(JSON.parse(JSON.stringify(rows)).reduce((sum, row) => sum + row.pair.length * row.count, 0));
