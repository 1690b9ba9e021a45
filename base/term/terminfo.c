/* Small devices ship no terminfo files, so two descriptions are built in. Each is the output of
 * `infocmp -0 -q -Q2` for the source above it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/term/internal.h"
#include "base/text.h"

#include <term.h>

/* pi-vt100|built in, am, msgr, xenl, cols#80, lines#24, bel=^G, bold=\E[1m, clear=\E[H\E[J, cr=\r,
 * cub1=^H, cud1=\n, cuf1=\E[C, cup=\E[%i%p1%d;%p2%dH, cuu1=\E[A, ed=\E[J, el=\E[K, home=\E[H,
 * ind=\n, kcuu1=\E[A, rev=\E[7m, sgr0=\E[m, smul=\E[4m, */
static const char plain_description[] =
    "b64:GgESAA8AAwCCAE0AcGktdnQxMDB8YnVpbHQgaW4AAAEAAAEAAAAAAAAAAAABAFAA__8YAP__AAACAP____8EAAsA"
    "DwD_____EwAkACYA__8qAP____8sAP__MAD__________________zQA________________OQD__z4A_____0MA____"
    "____________________________________________________________________________________________"
    "_____________________________0cA____________________________________________________________"
    "_________________________________________________0sABwANABtbSBtbSgAbW0sAG1tKABtbJWklcDElZDsl"
    "cDIlZEgACgAbW0gACAAbW0MAG1tBABtbMW0AG1s3bQAbWzRtABtbbQAbW0EACgA=";

/* pi-colour|built in, colors#8, pairs#64, civis=\E[?25l, cnorm=\E[?25h, op=\E[39;49m,
 * rmcup=\E[?1049l, smcup=\E[?1049h, setab=\E[4%p1%dm, setaf=\E[3%p1%dm, use=pi-vt100, */
static const char colour_description[] =
    "b64:GgETAA8ADwBpAYoAcGktY29sb3VyfGJ1aWx0IGluAAABAAABAAAAAAAAAAAAAVAA__8YAP__________________"
    "________CABAAP__AAACAP____8EAAsADwD_____EwAkACYAKgAxAP__MwA6AP__PgD__________________0IARwD_"
    "____________UAD__1UA_____1oAXgD_____________________________________________________________"
    "_____________________________________________________________2cA____________________________"
    "_________________________________________________________________________________2sA________"
    "____________________________________________________________________________________________"
    "____________________________________________________________________________________________"
    "____________________________________________________________________________________________"
    "____________________________________________________________________________________________"
    "_____________________________________________________________________20A____________________"
    "____________________________________________________________________________________________"
    "__________________________________________________92AIAABwANABtbSBtbSgAbW0sAG1tKABtbJWklcDEl"
    "ZDslcDIlZEgACgAbW0gAG1s_MjVsAAgAG1s_MjVoABtbQwAbW0EAG1sxbQAbWz8xMDQ5aAAbWzdtABtbNG0AG1ttABtb"
    "PzEwNDlsABtbQQAKABtbMzk7NDltABtbMyVwMSVkbQAbWzQlcDElZG0A";

/* A description that cannot move the cursor, such as "dumb", is as good as none. */
static bool is_described(const char *name)
{
    int status = 0;

    if (!*name || setupterm(name, STDOUT_FILENO, &status) != OK)
        return false;
    const bool usable = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return usable;
}

static bool is_known_for_colours(const char *name)
{
    static const char *const families[] = { "xterm", "screen", "tmux", "linux",
                                            "rxvt",  "putty",  "foot", "alacritty" };

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (text_starts_with(name, families[i]))
            return true;
    }
    return strstr(name, "color") != NULL;
}

/* $TERMINFO is put back, as commands started later inherit it. */
static SCREEN *open_built_in(const char *name, const char *description)
{
    const char *setting = getenv("TERMINFO");
    char *saved = setting ? strdup(setting) : NULL;

    setenv("TERMINFO", description, 1);
    SCREEN *screen = newterm(name, stdout, stdin);
    if (saved)
        setenv("TERMINFO", saved, 1);
    else
        unsetenv("TERMINFO");
    free(saved);
    return screen;
}

SCREEN *terminfo_open_screen(void)
{
    const char *setting = getenv("TERM");
    const char *name = setting ? setting : "";

    if (is_described(name))
        return newterm(name, stdout, stdin);
    if (is_known_for_colours(name))
        return open_built_in("pi-colour", colour_description);
    return open_built_in("pi-vt100", plain_description);
}
