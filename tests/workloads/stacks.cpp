// Spends CPU time under virtual calls, templates and cleanups: stacks_cpp MODE MILLISECONDS.
#include <cstdlib>
#include <ctime>
#include <string>

static volatile unsigned sink;

extern "C" __attribute__((noipa)) unsigned leaf(unsigned turns)
{
    while (turns-- > 0)
        sink = sink + turns;
    return sink;
}

struct Shape {
    virtual ~Shape() = default;
    virtual unsigned area() const = 0;
};

template <unsigned Turns> struct Square : Shape {
    __attribute__((noipa)) unsigned area() const override
    {
        const std::string cleaned_up(40, 'x');
        return leaf(Turns) + static_cast<unsigned>(cleaned_up.size());
    }
};

__attribute__((noipa)) static void fail()
{
    throw 1;
}

// The compiler moves the handler out of the function's own range.
__attribute__((noipa)) static void measure(const Shape &shape)
{
    try {
        fail();
    } catch (int) {
        sink = shape.area();
    }
}

int main(int argc, char **argv)
{
    const Square<1000000> square;

    while (argc == 3 && clock() / (CLOCKS_PER_SEC / 1000) < std::strtol(argv[2], nullptr, 10))
        measure(square);
}
