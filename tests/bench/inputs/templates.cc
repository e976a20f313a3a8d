// Something for a compiler to chew on: a few of the standard library's heavier templates.
#include <algorithm>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

template <typename Key> std::string summarize(std::vector<Key> keys)
{
    std::stable_sort(keys.begin(), keys.end(), std::greater<Key>());
    std::unordered_map<Key, int> counts;
    for (const Key &key : keys)
        counts[key]++;
    std::ostringstream out;
    for (const auto &pair : std::map<Key, int>(counts.begin(), counts.end()))
        out << pair.first << ' ' << pair.second << '\n';
    return out.str();
}

template std::string summarize(std::vector<int>);
template std::string summarize(std::vector<double>);
template std::string summarize(std::vector<std::string>);
