/* Counts the words of a made-up text. Built with -DSLOW, it has a regression for CI to catch. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#ifdef SLOW
#define MORE(text, i) ((i) < strlen(text))
#else
#define MORE(text, i) ((text)[i] != '\0')
#endif

__attribute__((noinline)) static int count_words(char *line)
{
    int words = 0;
    for (size_t i = 0; MORE(line, i); i++) {
        line[i] = (char)tolower(line[i]);
        words += isalpha(line[i]) && (i == 0 || !isalpha(line[i - 1]));
    }
    return words;
}

int main(void)
{
    int words = 0;
    for (int i = 0; i < 10000; i++) {
        char line[80];
        snprintf(line, sizeof line, "Line %d of a text that is Made Up to be counted", i);
        words += count_words(line);
    }
    printf("%d words\n", words);
    return 0;
}
