// Built with -finstrument-functions. It inlines functions of the C++ library, and its first
// function in the debug information is a header's.
#include <string>

template <class Number> static Number twice(Number number)
{
    return number + number;
}

int main(int argc, char **argv)
{
    const std::string name(argv[0]);

    if (argc > 1)
        return static_cast<int>(twice(0.5));
    return twice(name.compare(name));
}
