// A small program that uses the standard library's templates. The benchmark only compiles it.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

int main()
{
	std::ifstream file("words.txt");
	std::map<std::string, int> counts;
	for (std::string word; file >> word;)
		counts[word]++;

	std::vector<std::pair<std::string, int>> rows(counts.begin(), counts.end());
	std::sort(rows.begin(), rows.end(), [](const auto &a, const auto &b) { return a.second > b.second; });
	for (const auto &row : rows)
		std::cout << row.first << ' ' << row.second << '\n';
}
