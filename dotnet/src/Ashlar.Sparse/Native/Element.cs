using System.Runtime.CompilerServices;

namespace Ashlar.Native;

/// <summary>How the native library sees <typeparamref name="T"/>. A type that it lacks travels as bytes.</summary>
internal static class Element<T>
    where T : unmanaged, INumberBase<T>
{
    public static int Code { get; } = default(T) switch
    {
        float => ASHLAR_TYPE_F32,
        double => ASHLAR_TYPE_F64,
        Complex => ASHLAR_TYPE_C64,
        Half => ASHLAR_TYPE_F16,
        int => ASHLAR_TYPE_I32,
        long => ASHLAR_TYPE_I64,
        _ => ASHLAR_TYPE_U8,
    };

    /// <summary>The native length of <paramref name="length"/> elements.</summary>
    public static long Count(long length) => Code == ASHLAR_TYPE_U8 ? length * Unsafe.SizeOf<T>() : length;

    public static long Bytes(long length) => length * Unsafe.SizeOf<T>();

    /// <summary>Refuses a length that no buffer can have.</summary>
    public static long CheckLength(long length, [CallerArgumentExpression(nameof(length))] string name = "")
    {
        ArgumentOutOfRangeException.ThrowIfLessThan(length, 1, name);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(length, long.MaxValue / Unsafe.SizeOf<T>(), name);
        return length;
    }

    /// <summary>Refuses a type that matrices cannot hold.</summary>
    public static void RequireScalar()
    {
        if (Code is not (ASHLAR_TYPE_F32 or ASHLAR_TYPE_F64 or ASHLAR_TYPE_C64 or ASHLAR_TYPE_F16))
        {
            throw new NotSupportedException($"Arithmetic takes float, double, Half or Complex, not {typeof(T).Name}.");
        }
    }

    /// <summary>The same, where only an expression will do.</summary>
    public static TResult RequireScalar<TResult>(TResult result)
    {
        RequireScalar();
        return result;
    }

    public static AshlarScalar Scalar(T value) => typeof(T) == typeof(Complex)
        ? new() { re = Unsafe.BitCast<T, Complex>(value).Real, im = Unsafe.BitCast<T, Complex>(value).Imaginary }
        : Real(double.CreateTruncating(value));

    public static T Of(AshlarScalar value) =>
        typeof(T) == typeof(Complex)
            ? Unsafe.BitCast<Complex, T>(new(value.re, value.im))
            : T.CreateTruncating(value.re);

    public static AshlarScalar Real(double value) => new() { re = value, im = 0 };
}
