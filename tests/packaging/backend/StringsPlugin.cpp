// A backend for `strings:`, which keeps strings without expiry in a map.

#include <KvBridge/Backend.h>
#include <KvBridge/Keys.h>
#include <KvBridge/Numbers.h>

using kv::Op;
using kv::Reply;
using Strings = QMap<QByteArray, QByteArray>;

class StringsScan : public kv::KeyScan
{
public:
    StringsScan(const Strings &strings, QByteArray pattern)
        : m_strings(strings), m_pattern(std::move(pattern))
    {}

    kv::Pending<kv::Page<QByteArray>> next() override
    {
        kv::Page<QByteArray> page;
        auto entry = m_strings.lowerBound(m_from);
        for (int count = 0; count < 1000 && entry != m_strings.end(); ++count, ++entry) {
            if (kv::matchesPattern(m_pattern, entry.key()))
                page.items.append(entry.key());
        }
        page.last = entry == m_strings.end();
        m_from = page.last ? QByteArray() : entry.key();
        co_return page;
    }

private:
    const Strings &m_strings;
    QByteArray m_pattern;
    QByteArray m_from;
};

class StringsBackend : public kv::Backend
{
public:
    kv::Result<void> open(const kv::BackendSettings &, kv::UrlOptions &options) override
    {
        Q_EMIT stateChanged(kv::State::Ready, {});
        return options.verdict();
    }

    void submit(const kv::Command &command, kv::Completion completion) override
    {
        completion.finish(run(command));
    }

    void commit(kv::Commit commit, kv::Completion completion) override
    {
        completion.finish(apply(commit));
    }

    std::unique_ptr<kv::KeyScan> scan(const QByteArray &pattern) override
    {
        return std::make_unique<StringsScan>(m_strings, pattern);
    }

    // Every call has finished by the time that it returns.
    void flush(Flush) override {}
    void close() override {}

private:
    static bool isSupported(const kv::Command &command)
    {
        return command.op == Op::Increment || command.op == Op::Remove
               || (command.op == Op::Put && command.number == 0);
    }

    static kv::Error unsupported()
    {
        return {kv::ErrorCode::Unsupported, "strings: holds only lasting strings"};
    }

    kv::Result<Reply> run(const kv::Command &command)
    {
        const QByteArray key = command.key.toByteArray();
        const auto stored =
            m_strings.contains(key) ? std::optional(m_strings.value(key)) : std::nullopt;
        if (command.op == Op::Get || command.op == Op::GetIfString)
            return stored ? Reply::string(*stored) : Reply();
        if (command.op == Op::Contains)
            return Reply::integer(stored ? 1 : 0);
        if (!isSupported(command))
            return unsupported();
        if (command.op == Op::Remove)
            return Reply::integer(qint64(m_strings.remove(key)));
        if (command.op == Op::Put)
            return Reply::string(m_strings[key] = command.value.toByteArray());
        const kv::Result<qint64> sum = kv::addToInteger(stored, command.number);
        if (!sum.ok())
            return sum.error();
        m_strings[key] = QByteArray::number(sum.value());
        return Reply::integer(sum.value());
    }

    kv::Result<Reply> apply(const kv::Commit &commit)
    {
        if (commit.replicas > 0 || !std::ranges::all_of(commit.writes, isSupported))
            return unsupported();
        QList<kv::Result<Reply>> answers;
        for (const kv::Command *read : commit.reads())
            answers.append(run(*read));
        const kv::Result<bool> isAdmitted = commit.admits(answers);
        if (!isAdmitted.ok())
            return isAdmitted.error();
        if (!isAdmitted.value())
            return toReply(kv::CommitOutcome::Conflict);
        for (const kv::Command &write : commit.writes)
            run(write);
        return toReply(kv::CommitOutcome::Applied);
    }

    Strings m_strings;
};

class StringsPlugin : public QObject, public kv::BackendFactory
{
    Q_OBJECT
    Q_PLUGIN_METADATA(IID KvBridgeBackendFactory_iid FILE "strings.json")
    Q_INTERFACES(kv::BackendFactory)

public:
    [[nodiscard]] std::unique_ptr<kv::Backend> create() const override
    {
        return std::make_unique<StringsBackend>();
    }
};

#include "StringsPlugin.moc"
