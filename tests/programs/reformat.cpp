// Makes the compiler generate a fair amount of other people's code, from nlohmann/json and the standard library.
#include <iostream>
#include <nlohmann/json.hpp>

int main() { std::cout << nlohmann::json::parse(std::cin).flatten().dump(1); }
