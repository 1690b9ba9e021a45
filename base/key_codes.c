#include "base/key_codes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"

/* Consecutive codes. They are spelled out so that an SDK's older headers lose none. */
static const struct key_run {
    uint32_t first;
    const char *prefix;
    const char *words;
} runs[] = {
    { 0x001, "KEY_",
      "ESC 1 2 3 4 5 6 7 8 9 0 MINUS EQUAL BACKSPACE TAB Q W E R T Y U I O P LEFTBRACE "
      "RIGHTBRACE ENTER LEFTCTRL A S D F G H J K L SEMICOLON APOSTROPHE GRAVE LEFTSHIFT "
      "BACKSLASH Z X C V B N M COMMA DOT SLASH RIGHTSHIFT KPASTERISK LEFTALT SPACE CAPSLOCK F1 "
      "F2 F3 F4 F5 F6 F7 F8 F9 F10 NUMLOCK SCROLLLOCK KP7 KP8 KP9 KPMINUS KP4 KP5 KP6 KPPLUS "
      "KP1 KP2 KP3 KP0 KPDOT" },
    { 0x055, "KEY_",
      "ZENKAKUHANKAKU 102ND F11 F12 RO KATAKANA HIRAGANA HENKAN KATAKANAHIRAGANA MUHENKAN "
      "KPJPCOMMA KPENTER RIGHTCTRL KPSLASH SYSRQ RIGHTALT LINEFEED HOME UP PAGEUP LEFT RIGHT "
      "END DOWN PAGEDOWN INSERT DELETE MACRO MUTE VOLUMEDOWN VOLUMEUP POWER KPEQUAL KPPLUSMINUS "
      "PAUSE SCALE KPCOMMA HANGEUL HANJA YEN LEFTMETA RIGHTMETA COMPOSE STOP AGAIN PROPS UNDO "
      "FRONT COPY OPEN PASTE FIND CUT HELP MENU CALC SETUP SLEEP WAKEUP FILE SENDFILE "
      "DELETEFILE XFER PROG1 PROG2 WWW MSDOS COFFEE ROTATE_DISPLAY CYCLEWINDOWS MAIL BOOKMARKS "
      "COMPUTER BACK FORWARD CLOSECD EJECTCD EJECTCLOSECD NEXTSONG PLAYPAUSE PREVIOUSSONG "
      "STOPCD RECORD REWIND PHONE ISO CONFIG HOMEPAGE REFRESH EXIT MOVE EDIT SCROLLUP "
      "SCROLLDOWN KPLEFTPAREN KPRIGHTPAREN NEW REDO F13 F14 F15 F16 F17 F18 F19 F20 F21 F22 F23 "
      "F24" },
    { 0x0c8, "KEY_",
      "PLAYCD PAUSECD PROG3 PROG4 ALL_APPLICATIONS SUSPEND CLOSE PLAY FASTFORWARD BASSBOOST "
      "PRINT HP CAMERA SOUND QUESTION EMAIL CHAT SEARCH CONNECT FINANCE SPORT SHOP ALTERASE "
      "CANCEL BRIGHTNESSDOWN BRIGHTNESSUP MEDIA SWITCHVIDEOMODE KBDILLUMTOGGLE KBDILLUMDOWN "
      "KBDILLUMUP SEND REPLY FORWARDMAIL SAVE DOCUMENTS BATTERY BLUETOOTH WLAN UWB UNKNOWN "
      "VIDEO_NEXT VIDEO_PREV BRIGHTNESS_CYCLE BRIGHTNESS_AUTO DISPLAY_OFF WWAN RFKILL MICMUTE" },
    { 0x100, "BTN_", "0 1 2 3 4 5 6 7 8 9" },
    { 0x110, "BTN_", "LEFT RIGHT MIDDLE SIDE EXTRA FORWARD BACK TASK" },
    { 0x120, "BTN_", "TRIGGER THUMB THUMB2 TOP TOP2 PINKIE BASE BASE2 BASE3 BASE4 BASE5 BASE6" },
    { 0x12f, "BTN_",
      "DEAD SOUTH EAST C NORTH WEST Z TL TR TL2 TR2 SELECT START MODE THUMBL THUMBR" },
    { 0x140, "BTN_",
      "TOOL_PEN TOOL_RUBBER TOOL_BRUSH TOOL_PENCIL TOOL_AIRBRUSH TOOL_FINGER TOOL_MOUSE "
      "TOOL_LENS TOOL_QUINTTAP STYLUS3 TOUCH STYLUS STYLUS2 TOOL_DOUBLETAP TOOL_TRIPLETAP "
      "TOOL_QUADTAP GEAR_DOWN GEAR_UP" },
    { 0x160, "KEY_",
      "OK SELECT GOTO CLEAR POWER2 OPTION INFO TIME VENDOR ARCHIVE PROGRAM CHANNEL FAVORITES "
      "EPG PVR MHP LANGUAGE TITLE SUBTITLE ANGLE FULL_SCREEN MODE KEYBOARD ASPECT_RATIO PC TV "
      "TV2 VCR VCR2 SAT SAT2 CD TAPE RADIO TUNER PLAYER TEXT DVD AUX MP3 AUDIO VIDEO DIRECTORY "
      "LIST MEMO CALENDAR RED GREEN YELLOW BLUE CHANNELUP CHANNELDOWN FIRST LAST AB NEXT "
      "RESTART SLOW SHUFFLE BREAK PREVIOUS DIGITS TEEN TWEN VIDEOPHONE GAMES ZOOMIN ZOOMOUT "
      "ZOOMRESET WORDPROCESSOR EDITOR SPREADSHEET GRAPHICSEDITOR PRESENTATION DATABASE NEWS "
      "VOICEMAIL ADDRESSBOOK MESSENGER DISPLAYTOGGLE SPELLCHECK LOGOFF DOLLAR EURO FRAMEBACK "
      "FRAMEFORWARD CONTEXT_MENU MEDIA_REPEAT 10CHANNELSUP 10CHANNELSDOWN IMAGES" },
    { 0x1bc, "KEY_",
      "NOTIFICATION_CENTER PICKUP_PHONE HANGUP_PHONE LINK_PHONE DEL_EOL DEL_EOS INS_LINE "
      "DEL_LINE" },
    { 0x1d0, "KEY_",
      "FN FN_ESC FN_F1 FN_F2 FN_F3 FN_F4 FN_F5 FN_F6 FN_F7 FN_F8 FN_F9 FN_F10 FN_F11 FN_F12 "
      "FN_1 FN_2 FN_D FN_E FN_F FN_S FN_B FN_RIGHT_SHIFT" },
    { 0x1f1, "KEY_",
      "BRL_DOT1 BRL_DOT2 BRL_DOT3 BRL_DOT4 BRL_DOT5 BRL_DOT6 BRL_DOT7 BRL_DOT8 BRL_DOT9 "
      "BRL_DOT10" },
    { 0x200, "KEY_",
      "NUMERIC_0 NUMERIC_1 NUMERIC_2 NUMERIC_3 NUMERIC_4 NUMERIC_5 NUMERIC_6 NUMERIC_7 "
      "NUMERIC_8 NUMERIC_9 NUMERIC_STAR NUMERIC_POUND NUMERIC_A NUMERIC_B NUMERIC_C NUMERIC_D "
      "CAMERA_FOCUS WPS_BUTTON TOUCHPAD_TOGGLE TOUCHPAD_ON TOUCHPAD_OFF CAMERA_ZOOMIN "
      "CAMERA_ZOOMOUT CAMERA_UP CAMERA_DOWN CAMERA_LEFT CAMERA_RIGHT ATTENDANT_ON ATTENDANT_OFF "
      "ATTENDANT_TOGGLE LIGHTS_TOGGLE" },
    { 0x220, "BTN_", "DPAD_UP DPAD_DOWN DPAD_LEFT DPAD_RIGHT" },
    { 0x230, "KEY_", "ALS_TOGGLE ROTATE_LOCK_TOGGLE REFRESH_RATE_TOGGLE" },
    { 0x240, "KEY_",
      "BUTTONCONFIG TASKMANAGER JOURNAL CONTROLPANEL APPSELECT SCREENSAVER VOICECOMMAND "
      "ASSISTANT KBD_LAYOUT_NEXT EMOJI_PICKER DICTATE" },
    { 0x250, "KEY_", "BRIGHTNESS_MIN BRIGHTNESS_MAX" },
    { 0x260, "KEY_",
      "KBDINPUTASSIST_PREV KBDINPUTASSIST_NEXT KBDINPUTASSIST_PREVGROUP "
      "KBDINPUTASSIST_NEXTGROUP KBDINPUTASSIST_ACCEPT KBDINPUTASSIST_CANCEL RIGHT_UP RIGHT_DOWN "
      "LEFT_UP LEFT_DOWN ROOT_MENU MEDIA_TOP_MENU NUMERIC_11 NUMERIC_12 AUDIO_DESC 3D_MODE "
      "NEXT_FAVORITE STOP_RECORD PAUSE_RECORD VOD UNMUTE FASTREVERSE SLOWREVERSE DATA "
      "ONSCREEN_KEYBOARD PRIVACY_SCREEN_TOGGLE SELECTIVE_SCREENSHOT NEXT_ELEMENT "
      "PREVIOUS_ELEMENT AUTOPILOT_ENGAGE_TOGGLE MARK_WAYPOINT SOS NAV_CHART FISHING_CHART "
      "SINGLE_RANGE_RADAR DUAL_RANGE_RADAR RADAR_OVERLAY TRADITIONAL_SONAR CLEARVU_SONAR "
      "SIDEVU_SONAR NAV_INFO BRIGHTNESS_MENU" },
    { 0x290, "KEY_",
      "MACRO1 MACRO2 MACRO3 MACRO4 MACRO5 MACRO6 MACRO7 MACRO8 MACRO9 MACRO10 MACRO11 MACRO12 "
      "MACRO13 MACRO14 MACRO15 MACRO16 MACRO17 MACRO18 MACRO19 MACRO20 MACRO21 MACRO22 MACRO23 "
      "MACRO24 MACRO25 MACRO26 MACRO27 MACRO28 MACRO29 MACRO30" },
    { 0x2b0, "KEY_",
      "MACRO_RECORD_START MACRO_RECORD_STOP MACRO_PRESET_CYCLE MACRO_PRESET1 MACRO_PRESET2 "
      "MACRO_PRESET3" },
    { 0x2b8, "KEY_", "KBD_LCD_MENU1 KBD_LCD_MENU2 KBD_LCD_MENU3 KBD_LCD_MENU4 KBD_LCD_MENU5" },
    { 0x2c0, "BTN_",
      "TRIGGER_HAPPY1 TRIGGER_HAPPY2 TRIGGER_HAPPY3 TRIGGER_HAPPY4 TRIGGER_HAPPY5 "
      "TRIGGER_HAPPY6 TRIGGER_HAPPY7 TRIGGER_HAPPY8 TRIGGER_HAPPY9 TRIGGER_HAPPY10 "
      "TRIGGER_HAPPY11 TRIGGER_HAPPY12 TRIGGER_HAPPY13 TRIGGER_HAPPY14 TRIGGER_HAPPY15 "
      "TRIGGER_HAPPY16 TRIGGER_HAPPY17 TRIGGER_HAPPY18 TRIGGER_HAPPY19 TRIGGER_HAPPY20 "
      "TRIGGER_HAPPY21 TRIGGER_HAPPY22 TRIGGER_HAPPY23 TRIGGER_HAPPY24 TRIGGER_HAPPY25 "
      "TRIGGER_HAPPY26 TRIGGER_HAPPY27 TRIGGER_HAPPY28 TRIGGER_HAPPY29 TRIGGER_HAPPY30 "
      "TRIGGER_HAPPY31 TRIGGER_HAPPY32 TRIGGER_HAPPY33 TRIGGER_HAPPY34 TRIGGER_HAPPY35 "
      "TRIGGER_HAPPY36 TRIGGER_HAPPY37 TRIGGER_HAPPY38 TRIGGER_HAPPY39 TRIGGER_HAPPY40" },
};

/* The keys that put characters into a text, or choose between them. */
static const struct {
    uint32_t first, last;
} typing[] = {
    { 0x002, 0x00d }, /* 1 to EQUAL */
    { 0x010, 0x01b }, /* Q to RIGHTBRACE */
    { 0x01e, 0x037 }, /* A to KPASTERISK, with both shifts */
    { 0x039, 0x03a }, /* SPACE, CAPSLOCK */
    { 0x047, 0x056 }, /* KP7 to KPDOT, ZENKAKUHANKAKU, 102ND */
    { 0x059, 0x05f }, /* RO to KPJPCOMMA */
    { 0x062, 0x062 }, /* KPSLASH */
    { 0x064, 0x064 }, /* RIGHTALT, which is AltGr */
    { 0x075, 0x076 }, /* KPEQUAL, KPPLUSMINUS */
    { 0x079, 0x07c }, /* KPCOMMA to YEN */
    { 0x0b3, 0x0b4 }, /* KPLEFTPAREN, KPRIGHTPAREN */
    { 0x0d6, 0x0d6 }, /* QUESTION */
    { 0x100, 0x109 }, /* BTN_0 to BTN_9, which some PIN pads use */
    { 0x1b2, 0x1b3 }, /* DOLLAR, EURO */
    { 0x1f1, 0x1fa }, /* the Braille dots */
    { 0x200, 0x20f }, /* a phone's or a remote control's keypad */
    { 0x26c, 0x26d }, /* NUMERIC_11, NUMERIC_12 */
};

static const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return *word ? word + 1 : word;
}

struct key_name key_code_name(uint32_t code)
{
    struct key_name name = { "" };
    const struct key_run *run = runs;

    while (run + 1 < runs + COUNT_OF(runs) && run[1].first <= code)
        run++;

    const char *word = run->words;
    for (uint32_t at = run->first; at < code && *word; at++)
        word = next_word(word);
    if (code >= run->first && *word)
        text_format(name.text, sizeof name.text, "%s%.*s", run->prefix, (int)strcspn(word, " "),
                    word);
    return name;
}

static uint32_t find_word(const char *prefix, const char *wanted)
{
    const size_t length = strlen(wanted);

    for (const struct key_run *run = runs; run < runs + COUNT_OF(runs); run++) {
        uint32_t code = run->first;
        if (strncasecmp(run->prefix, prefix, strlen(run->prefix)) != 0)
            continue;
        for (const char *word = run->words; *word; word = next_word(word), code++) {
            if (strcspn(word, " ") == length && strncasecmp(word, wanted, length) == 0)
                return code;
        }
    }
    return 0;
}

static uint32_t parse_number(const char *text)
{
    char *end = NULL;
    const unsigned long number = strtoul(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

    return isdigit((unsigned char)*text) && !*end && number <= KEY_CODE_MAX ? (uint32_t)number : 0;
}

uint32_t key_code(const char *text)
{
    struct key_name name;
    uint32_t code = parse_number(text);

    if (code != 0 || !text_copy(name.text, sizeof name.text, text))
        return code;
    for (char *dash = strchr(name.text, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    if (strlen(name.text) > strlen("KEY_"))
        code = find_word(name.text, name.text + strlen("KEY_"));
    if (code == 0)
        code = find_word("KEY_", name.text);
    return code != 0 ? code : find_word("BTN_", name.text);
}

bool key_is_typing(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(typing); i++) {
        if (code >= typing[i].first && code <= typing[i].last)
            return true;
    }
    return false;
}
