#include "VariantCodec.h"

#include <KvBridge/Codec.h>

#include <QtCore/QDataStream>
#include <QtCore/QIODevice>

namespace kv {

using namespace Qt::StringLiterals;

namespace {

// Both are part of the stored format. The marker is not valid UTF-8, so no text starts with it.
constexpr QByteArrayView marker = "\xffQV1";
constexpr QDataStream::Version streamVersion = QDataStream::Qt_6_4;

// The value whose plain bytes are exactly these.
QVariant guess(const QByteArray &bytes)
{
    if (const auto number = parseNumber<int>(bytes))
        return *number;
    if (const auto number = parseNumber<qlonglong>(bytes))
        return *number;
    if (bytes == "true" || bytes == "false")
        return bytes == "true";
    const auto real = parseNumber<double>(bytes);
    const bool isWhole = !bytes.contains('.') && !bytes.contains('e');
    if (real && !isWhole && std::isfinite(*real) && Codec<double>::encode(*real) == bytes)
        return *real;
    if (bytes.size() > 10 && bytes.size() < 30 && bytes[10] == 'T') {
        const Result<QDateTime> time = Codec<QDateTime>::decode(bytes);
        if (time.ok() && detail::plainBytesOf(time.value()) == bytes)
            return time.value();
    }
    const Result<QString> text = Codec<QString>::decode(bytes);
    return text.ok() ? QVariant(text.value()) : QVariant(bytes);
}

bool isStreamable(const QVariant &value)
{
    switch (value.typeId()) {
    case QMetaType::UnknownType: return true;
    case QMetaType::QVariantList: return std::ranges::all_of(value.toList(), isStreamable);
    case QMetaType::QVariantMap: return std::ranges::all_of(value.toMap().values(), isStreamable);
    case QMetaType::QVariantHash: return std::ranges::all_of(value.toHash().values(), isStreamable);
    default: return value.metaType().hasRegisteredDataStreamOperators();
    }
}

} // namespace

std::optional<QByteArray> detail::plainBytesOf(const QVariant &value)
{
    switch (value.typeId()) {
    case QMetaType::QByteArray: return value.toByteArray();
    case QMetaType::QString: return Codec<QString>::encode(value.toString());
    case QMetaType::Bool: return Codec<bool>::encode(value.toBool());
    case QMetaType::Short:
    case QMetaType::UShort:
    case QMetaType::Int:
    case QMetaType::UInt:
    case QMetaType::Long:
    case QMetaType::LongLong: return Codec<qlonglong>::encode(value.toLongLong());
    case QMetaType::ULong:
    case QMetaType::ULongLong: return Codec<qulonglong>::encode(value.toULongLong());
    case QMetaType::Float:
    case QMetaType::Double: return Codec<double>::encode(value.toDouble());
    case QMetaType::QDateTime: {
        const Result<QByteArray> text = Codec<QDateTime>::encode(value.toDateTime());
        return text.ok() ? std::optional(text.value()) : std::nullopt;
    }
    default: return std::nullopt;
    }
}

bool detail::readsBackLike(const QByteArray &plain, const QVariant &value)
{
    QVariant readBack = guess(plain);
    return !plain.startsWith(marker) && readBack.convert(value.metaType()) && readBack == value;
}

Result<QByteArray> Codec<QVariant>::encode(const QVariant &value)
{
    const std::optional<QByteArray> plain = detail::plainBytesOf(value);
    if (plain && !plain->startsWith(marker)) {
        const QVariant readBack = guess(*plain);
        if (readBack.metaType() == value.metaType() && readBack == value)
            return *plain;
    }
    if (!isStreamable(value)) {
        return Error(ErrorCode::InvalidArgument,
                     u"the QVariant (%1) holds a type without QDataStream operators"_s.arg(
                         QLatin1StringView(value.typeName())));
    }
    QByteArray bytes = marker.toByteArray();
    QDataStream stream(&bytes, QIODevice::Append);
    stream.setVersion(streamVersion);
    stream << value;
    return bytes;
}

Result<QVariant> Codec<QVariant>::decode(const QByteArray &bytes)
{
    if (!bytes.startsWith(marker))
        return guess(bytes);
    QDataStream stream(bytes);
    stream.setVersion(streamVersion);
    stream.skipRawData(int(marker.size()));
    QVariant value;
    stream >> value;
    if (stream.status() != QDataStream::Ok || !stream.atEnd()) {
        return Error(ErrorCode::WrongType,
                     u"the value is a damaged QVariant, or one of a type that is not registered"_s);
    }
    return value;
}

} // namespace kv
