/* Hangs up the terminal that it is given, as getty does for each new login. Only for a board. */
#include <fcntl.h>
#include <sys/ioctl.h>

int main(int argc, char **argv)
{
    return argc != 2 || ioctl(open(argv[1], O_RDWR | O_NOCTTY | O_NONBLOCK), TIOCVHANGUP) != 0;
}
