/*
 * Counts the words in a stream of made-up documents, and prints the most frequent one. It is slow
 * in three everyday ways, which docs/walkthrough.md finds and mends.
 */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DOCUMENTS = 60,
    WORDS_IN_DOCUMENT = 6000,
    VOCABULARY = 3000,
    LARGEST_DOCUMENT = 32 << 20,
    BUCKETS = 4,
};

struct entry {
    struct entry *next;
    char *word;
    long count;
};

static struct entry *buckets[BUCKETS];

static void *checked(void *block)
{
    if (!block) {
        perror("wordfreq");
        exit(1);
    }
    return block;
}

/* Stands in for reading a file: some words are far more frequent than others. */
static char *read_document(uint64_t *seed)
{
    char *text = checked(malloc(LARGEST_DOCUMENT));
    memset(text, ' ', LARGEST_DOCUMENT);
    char *end = text;
    for (int i = 0; i < WORDS_IN_DOCUMENT; i++) {
        *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
        uint64_t word = (*seed >> 40) % (1 + (*seed >> 16) % VOCABULARY);
        for (uint64_t letters = word * 7919 + 20000; letters > 0; letters /= 26)
            *end++ = (char)('A' + letters % 26);
        end++;
    }
    *end = '\0';
    return text;
}

static void lower_case(char *text)
{
    for (size_t i = 0; i < strlen(text); i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

static struct entry *find_or_add(const char *word)
{
    uint32_t hash = 0;
    for (const char *c = word; *c; c++)
        hash = hash * 31 + (unsigned char)*c;
    struct entry **bucket = &buckets[hash % BUCKETS];
    for (struct entry *entry = *bucket; entry; entry = entry->next) {
        if (strcmp(entry->word, word) == 0)
            return entry;
    }
    struct entry *entry = checked(malloc(sizeof(*entry)));
    *entry = (struct entry){*bucket, checked(strdup(word)), 0};
    return *bucket = entry;
}

static const struct entry *count_words(char *text, const struct entry *best)
{
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " ")) {
        struct entry *entry = find_or_add(word);
        entry->count++;
        if (!best || entry->count > best->count)
            best = entry;
    }
    return best;
}

int main(void)
{
    uint64_t seed = 1;
    const struct entry *best = NULL;
    for (int i = 0; i < DOCUMENTS; i++) {
        char *text = read_document(&seed);
        lower_case(text);
        best = count_words(text, best);
        free(text);
    }
    if (best)
        printf("the most frequent word is '%s', %ld times\n", best->word, best->count);
    return 0;
}
