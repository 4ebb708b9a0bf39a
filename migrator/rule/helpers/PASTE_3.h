// Joins its arguments into one name, after expanding them.
#define PASTE_3(a, b, c) PASTE_3_EXPANDED(a, b, c)
#define PASTE_3_EXPANDED(a, b, c) a##b##c
