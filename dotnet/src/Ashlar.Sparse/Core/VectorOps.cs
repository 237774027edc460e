using System.Runtime.CompilerServices;

namespace NVMathNet;

/// <summary>
/// Operations on whole vectors of float, double, Half or Complex, for iterations of your own that stay on the device.
/// The first vector gives the length. The others may be longer, except in Abs, Sqrt, Reciprocal, Minimum and Maximum.
/// A result may be one of the inputs, but may not overlap one in any other way. Reductions wait for the device, sum to
/// about double precision, and repeat to the bit.
/// </summary>
public static unsafe partial class VectorOps
{
    /// <summary>The sum of conj(x[i]) y[i].</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The first vector.</param>
    /// <param name="y">The second vector.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static T Dot<T>(DeviceBuffer<T> x, DeviceBuffer<T> y, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(y), queue = CudaStream.Lease(stream);
        AshlarScalar sum;
        Errors.Check(ashlar_vector_dot(first, second, queue, (nint)(&sum)));
        return Element<T>.Of(sum);
    }

    /// <summary>The Euclidean norm. It overflows only if the result does.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static double Norm<T>(DeviceBuffer<T> x, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), queue = CudaStream.Lease(stream);
        double norm;
        Errors.Check(ashlar_vector_norm(first, queue, (nint)(&norm)));
        return norm;
    }

    /// <summary>The sum of the elements.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static T Sum<T>(DeviceBuffer<T> x, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), queue = CudaStream.Lease(stream);
        AshlarScalar sum;
        Errors.Check(ashlar_vector_sum(first, queue, (nint)(&sum)));
        return Element<T>.Of(sum);
    }

    /// <summary>The sum of the moduli of the elements.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static double Norm1<T>(DeviceBuffer<T> x, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), queue = CudaStream.Lease(stream);
        double value;
        Errors.Check(ashlar_vector_norm1(first, queue, (nint)(&value)));
        return value;
    }

    /// <summary>The least element of a real vector, or NaN if any element is.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static T Min<T>(DeviceBuffer<T> x, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), queue = CudaStream.Lease(stream);
        double value;
        Errors.Check(ashlar_vector_min(first, queue, (nint)(&value)));
        return T.CreateTruncating(value);
    }

    /// <summary>The greatest element of a real vector, or NaN if any element is.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static T Max<T>(DeviceBuffer<T> x, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), queue = CudaStream.Lease(stream);
        double value;
        Errors.Check(ashlar_vector_max(first, queue, (nint)(&value)));
        return T.CreateTruncating(value);
    }

    /// <summary>Queues x[i] = value. It also takes int and long.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="value">What every element becomes.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Fill<T>(DeviceBuffer<T> x, T value, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Numbers(x), queue = CudaStream.Lease(stream);
        Errors.Check(
            Element<T>.Code is ASHLAR_TYPE_I32 or ASHLAR_TYPE_I64
                ? ashlar_vector_fill_integers(first, long.CreateTruncating(value), queue)
                : ashlar_vector_fill(first, Element<T>.Scalar(value), queue));
    }

    /// <summary>
    /// Queues the filling of x with values that are uniform from 0 to below 1, in both parts if they are complex. They
    /// are the same on every device.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="seed">What the values depend on, besides their places and their type.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void FillRandom<T>(DeviceBuffer<T> x, long seed, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_fill_random(first, unchecked((ulong)seed), queue));
    }

    /// <summary>Queues x = alpha x.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="alpha">The factor.</param>
    /// <param name="x">The vector.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Scale<T>(T alpha, DeviceBuffer<T> x, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_scale(Element<T>.Scalar(alpha), first, queue));
    }

    /// <summary>Queues y = alpha x + beta y.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="alpha">The factor of x.</param>
    /// <param name="x">The first vector.</param>
    /// <param name="beta">The factor of y.</param>
    /// <param name="y">The second vector, and the result. It is not read when beta is 0.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Axpby<T>(T alpha, DeviceBuffer<T> x, T beta, DeviceBuffer<T> y, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(y), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_axpby(Element<T>.Scalar(alpha), first, Element<T>.Scalar(beta), second, queue));
    }

    /// <summary>Queues result[i] = source[indices[i]], for each of the indices. It also takes int and long.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="source">The values.</param>
    /// <param name="indices">Places in the source. The first call after they change waits to check them.</param>
    /// <param name="result">Where the results go, apart from both inputs.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Gather<T>(
        DeviceBuffer<T> source, DeviceBuffer<int> indices, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease values = Numbers(source), places = DeviceBuffer<int>.Lease(indices);
        using Lease target = DeviceBuffer<T>.Lease(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_gather(values, places, target, queue));
    }

    /// <summary>
    /// Queues result[indices[i]] = source[i], for each of the indices. Of equal indices the last wins. It also takes
    /// int and long.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="source">The values.</param>
    /// <param name="indices">Places in the result. The first call after they change waits to check them.</param>
    /// <param name="result">Where the values go, apart from both inputs. Its other elements are kept.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Scatter<T>(
        DeviceBuffer<T> source, DeviceBuffer<int> indices, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Run(() =>
        {
            using Lease values = Numbers(source), places = DeviceBuffer<int>.Lease(indices);
            using Lease target = DeviceBuffer<T>.Lease(result), queue = CudaStream.Lease(stream);
            return ashlar_vector_scatter(values, places, target, queue);
        });

    /// <summary>
    /// Queues the conversion of each element, rounding to nearest. Complex numbers convert only to complex ones. It
    /// also takes int and long, which stop at the ends of their ranges and are 0 for a NaN.
    /// </summary>
    /// <typeparam name="TFrom">The source's element type.</typeparam>
    /// <typeparam name="TTo">The result's element type.</typeparam>
    /// <param name="source">The values.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Convert<TFrom, TTo>(
        DeviceBuffer<TFrom> source, DeviceBuffer<TTo> result, CudaStream? stream = null)
        where TFrom : unmanaged, INumberBase<TFrom>
        where TTo : unmanaged, INumberBase<TTo>
    {
        using Lease first = Numbers(source), second = Numbers(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_convert(first, second, queue));
    }

    private static Lease Scalars<T>(DeviceBuffer<T> vector, [CallerArgumentExpression(nameof(vector))] string name = "")
        where T : unmanaged, INumberBase<T> => DeviceBuffer<T>.Lease(Element<T>.RequireScalar(vector), name);

    private static Lease Numbers<T>(DeviceBuffer<T> vector, [CallerArgumentExpression(nameof(vector))] string name = "")
        where T : unmanaged, INumberBase<T> => Element<T>.Code == ASHLAR_TYPE_U8
            ? throw new NotSupportedException(
                $"This takes float, double, Half, Complex, int or long, not {typeof(T).Name}.")
            : DeviceBuffer<T>.Lease(vector, name);
}
