namespace NVMathNet;

public static partial class VectorOps
{
    /// <summary>Queues result[i] = x[i] y[i].</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The first vector.</param>
    /// <param name="y">The second vector.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Multiply<T>(
        DeviceBuffer<T> x, DeviceBuffer<T> y, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(y), third = Scalars(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_multiply(first, second, third, queue));
    }

    /// <summary>Queues result[i] = x[i] / y[i].</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The first vector.</param>
    /// <param name="y">The second vector.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Divide<T>(
        DeviceBuffer<T> x, DeviceBuffer<T> y, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(y), third = Scalars(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_divide(first, second, third, queue));
    }

    /// <summary>Queues result[i] = the lesser of the real numbers x[i] and y[i], or NaN if either is.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The first vector.</param>
    /// <param name="y">The second vector.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Minimum<T>(
        DeviceBuffer<T> x, DeviceBuffer<T> y, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(y), third = Scalars(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_minimum(first, second, third, queue));
    }

    /// <summary>Queues result[i] = the greater of the real numbers x[i] and y[i], or NaN if either is.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The first vector.</param>
    /// <param name="y">The second vector.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Maximum<T>(
        DeviceBuffer<T> x, DeviceBuffer<T> y, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(y), third = Scalars(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_maximum(first, second, third, queue));
    }

    /// <summary>Queues result[i] = the modulus of x[i].</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Abs<T>(DeviceBuffer<T> x, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_abs(first, second, queue));
    }

    /// <summary>Queues result[i] = the principal square root of x[i]. That of a negative real is NaN.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Sqrt<T>(DeviceBuffer<T> x, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_sqrt(first, second, queue));
    }

    /// <summary>Queues result[i] = 1 / x[i].</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="x">The vector.</param>
    /// <param name="result">Where the results go.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Reciprocal<T>(DeviceBuffer<T> x, DeviceBuffer<T> result, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T>
    {
        using Lease first = Scalars(x), second = Scalars(result), queue = CudaStream.Lease(stream);
        Errors.Check(ashlar_vector_reciprocal(first, second, queue));
    }
}
