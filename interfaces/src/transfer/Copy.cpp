#include "KeyCopy.h"
#include "model/VariantCodec.h"
#include "store/Scans.h"

#include <KvBridge/Copy.h>

#include <QtCore/QSettings>
#include <QtCore/QTemporaryFile>

namespace kv {

using namespace Qt::StringLiterals;
using detail::CopiedKey;
using detail::Session;

namespace {

/// Copies keys several at a time, fewer where they prove large, and keeps the score.
class Transfer
{
public:
    using CopyOne = std::function<Pending<CopiedKey>(const QByteArray &key)>;

    Transfer(CopyOne copyOne, Progress *progress)
        : m_copyOne(std::move(copyOne)), m_progress(progress)
    {}

    /// Fails if the transfer cannot go on.
    Pending<void> run(QByteArrayList keys)
    {
        constexpr qint64 bytesAtOnce = 16 << 20;
        for (qsizetype done = 0; done < keys.size();) {
            if (const Status cancelled = detail::checkCancelled(m_progress); !cancelled.ok())
                co_return cancelled.error();
            const QByteArrayList group = keys.mid(done, m_width);
            done += group.size();
            std::vector<Pending<CopiedKey>> copies;
            std::ranges::transform(group, std::back_inserter(copies), m_copyOne);
            auto outcomes = co_await whenAll(std::move(copies));

            qint64 largest = 1;
            Status fatal;
            for (qsizetype index = 0; index < group.size(); ++index) {
                Result<CopiedKey> outcome = outcomes.value()[index];
                if (!outcome.ok() && outcome.error().code == ErrorCode::Overloaded)
                    outcome = co_await m_copyOne(group[index]);
                largest = std::max(largest, outcome.partial().bytesHeld);
                if (const Status noted = note(group[index], outcome); !noted.ok())
                    fatal = noted;
            }
            m_width =
                std::clamp<qint64>(bytesAtOnce / largest, 1, std::min<qint64>(2 * m_width, 1024));
            if (m_progress)
                m_progress->advance(group.size());
            if (!fatal.ok())
                co_return fatal.error();
        }
        co_return {};
    }

    [[nodiscard]] Result<CopyReport> outcome(const Status &ending, const Session &to) const
    {
        if (ending.ok() && m_leftOut.isEmpty())
            return m_report;
        Error error = ending.ok() ? Error::ofKeys(m_leftOut) : ending.error();
        error.failedKeys += ending.ok() ? QList<KeyError>() : m_leftOut;
        return Result<CopyReport>::failed(to.blame(error), m_report);
    }

private:
    Status note(const QByteArray &key, const Result<CopiedKey> &outcome)
    {
        if (outcome.ok()) {
            ++(outcome.value().copied ? m_report.copied : m_report.skipped);
            return {};
        }
        const Error &error = outcome.error();
        const KeyError failure{key, m_leftOut.size(), error.code, error.message};
        if (error.code != ErrorCode::Unsupported && error.code != ErrorCode::InvalidArgument
            && error.code != ErrorCode::WrongType)
            return Error::ofKeys({failure});
        m_leftOut.append(failure);
        return {};
    }

    CopyOne m_copyOne;
    QPointer<Progress> m_progress;
    qsizetype m_width = 4;
    CopyReport m_report;
    QList<KeyError> m_leftOut;
};

Pending<CopyReport> copyMatching(detail::CopyRoute route, QByteArray pattern, Progress *progress)
{
    const detail::Job job(route.to, false);
    Transfer transfer([route](const QByteArray &key) { return detail::copyKey(route, key); },
                      progress);
    Cursor<QByteArray> cursor = detail::scanKeysUncounted(route.from, pattern, progress);
    Status status;
    while (status.ok() && !cursor.atEnd()) {
        const Result<Page<QByteArray>> page = co_await cursor.next();
        status = page;
        if (page.ok())
            status = co_await transfer.run(page.value().items);
    }
    co_return transfer.outcome(status, *route.to);
}

// Qt 6.4 reads an INI file that starts with a byte-order mark rightly, and yet calls it malformed.
QSettings::Status statusOf(const QSettings &settings)
{
    constexpr QByteArrayView mark = "\xef\xbb\xbf";
    QFile file(settings.fileName());
    QTemporaryFile unmarked;
    if (settings.status() != QSettings::FormatError || !file.open(QIODevice::ReadOnly)
        || file.read(mark.size()) != mark || !unmarked.open() || unmarked.write(file.readAll()) < 0
        || !unmarked.flush())
        return settings.status();
    const QSettings reread(unmarked.fileName(), settings.format());
    return reread.allKeys().isEmpty() ? settings.status() : reread.status();
}

Pending<CopyReport> importValues(std::shared_ptr<Session> to, QHash<QByteArray, QVariant> values,
                                 CopyOptions options)
{
    const detail::Job job(to, false);
    const auto importOne = [&](const QByteArray &key) {
        // An INI file gives its numbers and flags as text, which stays usable as such.
        const QVariant value = values.value(key);
        const std::optional<QByteArray> plain = detail::plainBytesOf(value);
        const Result<QByteArray> bytes =
            plain && detail::readsBackLike(*plain, value) ? *plain : Codec<QVariant>::encode(value);
        if (!bytes.ok())
            return Pending<CopiedKey>::completed(bytes.error());
        return detail::publishString(*to, key, bytes.value(), 0, options.overwrite);
    };
    Transfer transfer(importOne, options.progress);
    const Result<void> status = co_await transfer.run(values.keys());
    co_return transfer.outcome(status, *to);
}

} // namespace

Pending<CopyReport> copy(Store &from, Store &to, const Bytes &pattern, const CopyOptions &options)
{
    const detail::CopyRoute route{Session::of(from), Session::of(to), options.overwrite};
    for (const Status &entry : {route.from->entry(), route.to->entry()}) {
        if (!entry.ok())
            return Pending<CopyReport>::completed(entry.error());
    }
    return copyMatching(route, pattern.view().toByteArray(), options.progress);
}

Pending<CopyReport> importSettings(const QSettings &settings, Store &to, const CopyOptions &options)
{
    if (const Status entry = Session::of(to)->entry(); !entry.ok())
        return Pending<CopyReport>::completed(entry.error());
    QHash<QByteArray, QVariant> values;
    for (const QString &key : settings.allKeys())
        values.insert(key.toUtf8(), settings.value(key));
    if (const QSettings::Status status = statusOf(settings); status != QSettings::NoError) {
        const QString problem =
            status == QSettings::AccessError ? u"cannot be read"_s : u"are malformed"_s;
        return Pending<CopyReport>::completed(
            Error(ErrorCode::InvalidArgument,
                  u"the settings in %1 %2"_s.arg(settings.fileName(), problem)));
    }
    return importValues(Session::of(to), values, options);
}

} // namespace kv
