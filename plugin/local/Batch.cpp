#include "Batch.h"

#include "engine/Engine.h"

#include <cstring>

namespace kv::local {

namespace {

struct Header
{
    qint64 number;
    quint32 listSize;
    Op op;
    Order order;
};

/// Follows the Header of a command on a sorted set.
struct Scores
{
    qint64 limit = 0;
    double score = 0;
    ScoreBound min;
    ScoreBound max;
};

template<class Plain>
void pack(std::string &packed, const Plain &plain)
{
    packed.append(reinterpret_cast<const char *>(&plain), sizeof plain);
}

void packBytes(std::string &packed, QByteArrayView bytes)
{
    pack(packed, quint32(bytes.size()));
    packed.append(bytes.data(), std::size_t(bytes.size()));
}

template<class Plain>
Plain unpack(const char *&at)
{
    Plain plain{};
    std::memcpy(&plain, std::exchange(at, at + sizeof plain), sizeof plain);
    return plain;
}

QByteArrayView unpackBytes(const char *&at)
{
    const auto size = unpack<quint32>(at);
    return {std::exchange(at, at + size), qsizetype(size)};
}

Result<Reply> runPacked(const char *at, Engine &engine)
{
    const auto header = unpack<Header>(at);
    const Scores scores =
        traitsOf(header.op).type == KeyType::SortedSet ? unpack<Scores>(at) : Scores();
    std::vector<QByteArrayView> list(header.listSize);
    std::ranges::generate(list, [&] { return unpackBytes(at); });
    return engine.run(Command{.op = header.op,
                              .order = header.order,
                              .key = unpackBytes(at),
                              .member = unpackBytes(at),
                              .value = unpackBytes(at),
                              .list = list,
                              .number = header.number,
                              .limit = scores.limit,
                              .score = scores.score,
                              .min = scores.min,
                              .max = scores.max});
}

} // namespace

void Batch::add(const Command &command, Completion completion)
{
    const OpTraits traits = traitsOf(command.op);
    const bool isKnown = command.op < Op::Execute;
    m_calls.push_back({completion, m_packed.size(), true, traits.writes && isKnown});
    pack(m_packed, Header{command.number, quint32(command.list.size()), command.op, command.order});
    if (traits.type == KeyType::SortedSet)
        pack(m_packed, Scores{command.limit, command.score, command.min, command.max});
    for (const QByteArrayView item : command.list)
        packBytes(m_packed, item);
    for (const QByteArrayView bytes : {command.key, command.member, command.value})
        packBytes(m_packed, bytes);
}

void Batch::add(Commit commit, Completion completion)
{
    m_calls.push_back({completion, m_others.size(), false, !commit.writes.empty()});
    m_others.emplace_back(std::move(commit));
}

void Batch::add(ScanStep step, Completion completion)
{
    m_calls.push_back({completion, m_others.size(), false, false});
    m_others.emplace_back(std::move(step));
}

void Batch::run(std::size_t call, Engine &engine)
{
    const std::size_t position = m_calls[call].position;
    if (m_calls[call].isPacked)
        setResult(call, runPacked(m_packed.data() + position, engine));
    else if (const auto *step = std::get_if<ScanStep>(&m_others[position]))
        setResult(call, engine.keys().scan(step->pattern, step->cursor));
    else
        setResult(call, engine.run(std::get<Commit>(m_others[position])));
}

void Batch::setResult(std::size_t call, Result<Reply> result)
{
    m_results.resize(m_calls.size());
    m_results[call] = std::move(result);
}

void Batch::complete(const Error &otherwise)
{
    m_results.resize(m_calls.size());
    for (std::size_t call = 0; call < m_calls.size(); ++call) {
        if (std::optional<Result<Reply>> &result = m_results[call])
            m_calls[call].completion.finish(std::move(*result));
        else
            m_calls[call].completion.fail(otherwise);
    }
}

} // namespace kv::local
