#pragma once

#include <QtCore/QtGlobal>

// Every call runs through a KV_HOT function, so all that it uses is inlined, up to a KV_COLD one.
#ifdef __GNUC__
#define KV_HOT [[gnu::flatten]]
#define KV_COLD [[gnu::noinline, gnu::cold]]
#else
#define KV_HOT
#define KV_COLD
#endif

#if defined(KVBRIDGE_STATIC)
#define KV_EXPORT
#elif defined(KVBRIDGE_BUILDING)
#define KV_EXPORT Q_DECL_EXPORT
#else
#define KV_EXPORT Q_DECL_IMPORT
#endif
