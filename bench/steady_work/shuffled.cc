// Fills a tree in an order that comes from std::random_device, which asks the CPU where it can.
#include <cstdio>
#include <random>
#include <set>

int main()
{
	std::random_device device;
	std::mt19937 generator(device());
	std::set<unsigned> tree;

	for (int i = 0; i < 3000; i++)
		tree.insert(generator() % 5000);
	std::printf("%zu\n", tree.size());
}
