#include <KvBridge/Keys.h>

#include <algorithm>

namespace kv {

namespace {

constexpr QByteArrayView specials = "*?[\\";

// `at` is just past the '[', and ends just past the class. As on Redis, a class that is never
// closed ends with the pattern, and ranges compare signed bytes.
bool matchesClass(QByteArrayView pattern, qsizetype &at, char byte)
{
    const bool negated = at < pattern.size() && pattern[at] == '^';
    bool found = false;
    for (at += negated ? 1 : 0; at < pattern.size(); ++at) {
        const qsizetype left = pattern.size() - at;
        if (pattern[at] == '\\' && left >= 2) {
            found |= pattern[++at] == byte;
        } else if (pattern[at] == ']') {
            ++at;
            break;
        } else if (left >= 3 && pattern[at + 1] == '-') {
            const auto [low, high] = std::minmax({qint8(pattern[at]), qint8(pattern[at + 2])});
            found |= qint8(byte) >= low && qint8(byte) <= high;
            at += 2;
        } else {
            found |= pattern[at] == byte;
        }
    }
    return found != negated;
}

bool matchesOne(QByteArrayView pattern, qsizetype &at, char byte)
{
    const char token = pattern[at++];
    if (token == '[')
        return matchesClass(pattern, at, byte);
    if (token == '\\' && at < pattern.size())
        return pattern[at++] == byte;
    return token == '?' || token == byte;
}

} // namespace

QByteArray escapePattern(const Bytes &text)
{
    QByteArray pattern;
    for (const char byte : text.view()) {
        if (specials.contains(byte) || byte == ']')
            pattern += '\\';
        pattern += byte;
    }
    return pattern;
}

bool matchesPattern(QByteArrayView pattern, QByteArrayView key)
{
    if (key.isEmpty())
        return pattern.isEmpty() || pattern == QByteArrayView("*");
    // Only the last star is ever revisited, so the time is at most pattern times key.
    qsizetype afterStar = -1;
    qsizetype starEnd = 0;
    qsizetype at = 0;
    for (qsizetype done = 0; done < key.size();) {
        if (at < pattern.size() && pattern[at] == '*') {
            afterStar = ++at;
            starEnd = done;
            if (at == pattern.size())
                return true;
        } else if (at < pattern.size() && matchesOne(pattern, at, key[done])) {
            ++done;
        } else if (afterStar >= 0) {
            at = afterStar;
            done = ++starEnd;
        } else {
            return false;
        }
    }
    return std::ranges::all_of(pattern.sliced(at), [](char token) { return token == '*'; });
}

QByteArray literalStart(QByteArrayView pattern)
{
    QByteArray start;
    for (qsizetype at = 0; at < pattern.size(); ++at) {
        if (pattern[at] == '\\' && at + 1 < pattern.size())
            ++at;
        else if (specials.contains(pattern[at]))
            break;
        start += pattern[at];
    }
    return start;
}

} // namespace kv
